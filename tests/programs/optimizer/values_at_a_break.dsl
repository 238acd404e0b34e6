# call: 91
# want: 7
# want: 20
# want: false
# call: 97
# want: 10
# want: 44
# want: true
# call: 3
# want: 2
# want: 0
# want: true
def main(number: int):
    divisor, tried, is_prime = 2, 0, True
    while divisor * divisor <= number:
        if number % divisor == 0:
            is_prime = False
            break
        tried += divisor
        divisor += 1
    return divisor, tried, is_prime
