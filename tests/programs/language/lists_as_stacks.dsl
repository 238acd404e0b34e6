"""A list is pushed and popped at run time, in a quicksort beside an insertion sort."""


def main(x: f64[n]):
    a = x.copy()
    for i in range(1, n):
        key = a[i]
        j = i - 1
        while j >= 0 and a[j] > key:
            a[j + 1] = a[j]
            j -= 1
        a[j + 1] = key
    b = x.copy()
    st = [(0, n - 1)]
    while st:
        lo, hi = st.pop()
        if lo >= hi:
            continue
        p, i = b[hi], lo
        for j in range(lo, hi):
            if b[j] < p:
                b[i], b[j] = b[j], b[i]
                i += 1
        b[i], b[hi] = b[hi], b[i]
        st.append((lo, i - 1))
        st.extend([(i + 1, hi)])
    return a, b


# call: [3,1,4,1,5,9,2,6]
# want: [1.0,1.0,2.0,3.0,4.0,5.0,6.0,9.0]
# want: [1.0,1.0,2.0,3.0,4.0,5.0,6.0,9.0]
