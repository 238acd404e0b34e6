# call: [1,2] 5
# fails: 8
# prints: trip 0
def main(x: f64[n], k: int):
    total = 0.0
    for i in range(n):
        print("trip", i)
        total += x[k]
    return total
