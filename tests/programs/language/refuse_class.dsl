"""A class is refused at its first line."""

class Point: pass

def main(x: f64):
    p = Point()
    return x

# refused: 3
# error: `class` definitions are not supported
