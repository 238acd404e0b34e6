# call: [[1,2],[3,4],[5,6]] [2,3]
# want: [[2,12],[6,24],[10,36]]
@vectorize
def ramp(x: f64, k: i64) -> f64:
    total = 0.0
    for i in range(k):
        total += x * i
    return total


def main(a: f64[m, n], k: i64[n]):
    return grad(lambda a: (ramp(a, k) * a).sum())(a)
