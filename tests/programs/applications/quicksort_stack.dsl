"""Quicksort with an explicit stack, and a binary search in the result."""
import numpy as np

def partition(a, low, high):
    pivot = a[high]
    i = low - 1
    for j in range(low, high):
        if a[j] <= pivot:
            i += 1
            a[i], a[j] = a[j], a[i]
    a[i + 1], a[high] = a[high], a[i + 1]
    return i + 1

def find(a, wanted):
    low, high = 0, len(a) - 1
    while low <= high:
        middle = (low + high) // 2
        if a[middle] == wanted:
            return middle
        elif a[middle] < wanted:
            low = middle + 1
        else:
            high = middle - 1
    return -1

def main(x: i32[n], wanted: int):
    a = x.copy()
    stack = np.zeros((n + 1, 2), dtype=int)
    stack[0] = 0, n - 1
    top = 1
    while top:
        top -= 1
        low, high = stack[top]
        if low >= high:
            continue
        p = partition(a, low, high)
        stack[top] = (low, p - 1)
        stack[top + 1] = [p + 1, high]
        top += 2
    return a, find(a, wanted)

# call: [5,3,9,1,7,2,8] 7
# want: [1,2,3,5,7,8,9]
# want: 4
# call: [] 1
# want: []
# want: -1
