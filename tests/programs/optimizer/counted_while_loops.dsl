# call: [1,2,3,4] 3
# want: 11.0
# want: 3
# want: 4
# want: 5
# want: 2
# call: [1,2,3,4] 0
# want: 0.0
# want: 0
# want: 2
# want: 1
# want: 0
# call: [1,2,3,4] -9223372036854775807
# want: 0.0
# want: 0
# want: 2
# want: 1
# want: 0
def main(x: f64[n], k: int):
    i, total = 0, 0.0
    while i < k:
        total = 2 * total + x[i]
        i += 1
    j, odd = 2, 1
    while j <= k:
        odd += 2
        j += 1
    back = n - 1
    while back > 0 and x[back] > k:
        back -= 1
    return total, i, j, odd, back
