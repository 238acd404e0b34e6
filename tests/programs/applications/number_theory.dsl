"""A sieve, factors, modular powers and digits, in Python integers."""
import numpy as np

def primes_below(limit):
    is_prime = np.ones(limit, dtype=bool)
    is_prime[:2] = False
    for p in range(2, int(limit**0.5) + 1):
        if is_prime[p]:
            is_prime[p * p::p] = False
    return np.nonzero(is_prime)[0]

def gcd(a, b):
    while b:
        a, b = b, a % b
    return a

def factors(n):
    found, p = [], 2
    while p * p <= n:
        while n % p == 0:
            found.append(p)
            n //= p
        p += 1
    if n > 1:
        found += [n]
    return np.array(found)

def digit_sum(n):
    total = 0
    while True:
        n, digit = divmod(n, 10)
        total += digit
        if not n:
            return total

def main(limit: int, n: int):
    coprime = sum(1 for k in range(1, n + 1) if gcd(k, n) == 1)
    return primes_below(limit), factors(n), coprime, pow(7, coprime, n), digit_sum(n)

# call: 40 1320
# want: [2,3,5,7,11,13,17,19,23,29,31,37]
# want: [2,2,2,3,5,11]
# want: 320
# want: 1
# want: 6
