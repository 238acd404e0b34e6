"""A try statement is refused at its first line."""

def main(x: f64[n], i: int):
    try:
        return x[i]
    except IndexError:
        return 0.0

# refused: 4
# error: `try` statements are not supported
