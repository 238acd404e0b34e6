"""A carried Python number takes the element type of what is added to it."""


def main(x: f32[n], b: u8[n]):
    s = 0
    t = 0.0
    c = 0
    m = -1
    flag = False
    for i in range(n):
        s += x[i]
        t += x[i]
        c += x[i] > 0
        flag = flag or x[i] > 2
    h = 0
    for v in b:
        h = h * 31 + int(v)
    z = 0
    for v in b:
        z += v
    return f64(s), f64(t), c, flag, h, z


# call: [0.1,0.7,3] [200,100,3]
# want: 3.799999952316284
# want: 3.799999952316284
# want: 3
# want: true
# want: 195303
# want: 47
