"""A while loop of any length, or none, can be differentiated."""

def power(x, n):
    s = 1.0
    k = 0
    while k < n:
        s *= x
        k += 1
    return s

def main(x: f64, n: int):
    return value_and_grad(power)(x, n)

# differs: too many trips for the reference; the slope of x**n is n * x**(n-1)
# optimised-only: three million trips
# call: 1 0
# want: 1.0
# want: 0.0
# call: 2 5
# want: 32.0
# want: 80.0
# call: 1 100000
# want: 1.0
# want: 100000.0
# call: -1 3000001
# want: -1.0
# want: 3000001.0
