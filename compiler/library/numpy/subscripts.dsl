"""einsum: reads subscripts at compile time, and contracts the operands a pair at a time."""

import intrinsics as ir
from numpy.arguments import deliver, dtype_or, is_unit, positions, promoted
from numpy.products import arranged, batch_labels, contract, without_broadcast_axes
from numpy.reducing import reduce
from numpy.shaping import moveaxis

# What a size that is known only at run time counts as, when choosing the order of contractions.
TYPICAL_SIZE = 256


def labels_of(term, rank):
    """The label of each axis, where an ellipsis stands for as many as bring them to `rank`."""
    pieces = term.split("...")
    letters = "".join(pieces)
    if len(pieces) > 2 or not all([letter.isalpha() for letter in letters]):
        raise ValueError(f'the einsum subscripts "{term}" must be letters, with at most one "..."')
    if len(letters) > rank or (len(pieces) == 1 and len(letters) < rank):
        raise ValueError(f'the einsum subscripts "{term}" do not fit an array of dimension {rank}')
    return list(pieces[0]) + batch_labels(rank - len(letters)) + list("".join(pieces[1:]))


def result_labels(term, used):
    """The labels after the arrow, or those that NumPy chooses if there is none."""
    batch = batch_labels(len(distinct([label for label in used if len(label) > 1])))
    if term is None:
        letters = [label for label in used if label not in batch]
        return batch + sorted([letter for letter in letters if letters.count(letter) == 1])
    if batch and "..." not in term:
        raise ValueError('the result of this einsum needs "..." for the broadcast axes')
    labels = labels_of(term, len(term.replace("...", "")) + len(batch))
    for label in labels:
        if label not in used or labels.count(label) > 1:
            raise ValueError(
                f'the einsum result subscript "{label}" must appear once, and in an operand'
            )
    return labels


def distinct(labels):
    return [label for k, label in enumerate(labels) if label not in labels[:k]]


def diagonals(x, labels):
    """Takes the diagonal of the axes that share a label."""
    for label in distinct(labels):
        axes = [k for k, other in enumerate(labels) if other == label]
        if len(axes) > 1:
            for k in axes[1:]:
                ir.same_size(
                    x.shape[axes[0]], x.shape[k], f'the sizes of einsum subscript "{label}"'
                )
            x = moveaxis(x, axes, list(range(len(axes))))
            x = x[(positions(len(x)),) * len(axes)]
            labels = [label] + [other for other in labels if other != label]
    return x, labels


def label_sizes(terms):
    sizes = {}
    for x, labels in terms:
        for label, size in zip(labels, x.shape):
            if is_unit(sizes.get(label, 1)):
                sizes[label] = size
            elif not is_unit(size):
                ir.same_size(sizes[label], size, f'the sizes of einsum subscript "{label}"')
    return sizes


def needed_beyond(terms, chosen, result):
    """The labels that the result or a term other than those chosen has."""
    return result + [label for k, term in enumerate(terms) if k not in chosen for label in term[1]]


def summed_to(x, labels, needed):
    axes = tuple([k for k, label in enumerate(labels) if label not in needed])
    return reduce("add", x, axes), [label for label in labels if label in needed]


def cheapest_pair(terms, sizes):
    """The two terms that take the fewest multiplications, of those that share a label if any do."""

    def cost(pair):
        first, second = terms[pair[0]][1], terms[pair[1]][1]
        work = 1 if any([label in second for label in first]) else TYPICAL_SIZE**32
        for label in distinct(first + second):
            work *= ir.constant(sizes[label]) if ir.is_constant(sizes[label]) else TYPICAL_SIZE
        return work

    return min([(i, j) for j in range(len(terms)) for i in range(j)], key=cost)


def contract_all(terms, sizes, result):
    if len(terms) == 1:
        return arranged(terms[0][0], terms[0][1], result)
    pair = cheapest_pair(terms, sizes)
    (a, a_labels), (b, b_labels) = terms[pair[0]], terms[pair[1]]
    needed = distinct(needed_beyond(terms, pair, result))
    kept = [label for label in needed if label in a_labels + b_labels]
    others = [term for k, term in enumerate(terms) if k not in pair]
    return contract_all([(contract(a, a_labels, b, b_labels, kept), kept)] + others, sizes, result)


def einsum(subscripts, *operands, out=None, dtype=None, optimize=False):
    if not isinstance(subscripts, str):
        raise NotImplementedError(
            "einsum takes its subscripts as a string", 'write einsum("ij,j->i", a, b)'
        )
    sides = subscripts.replace(" ", "").split("->")
    inputs = sides[0].split(",")
    if len(sides) > 2 or len(inputs) != len(operands):
        raise ValueError(
            f'the einsum subscripts "{subscripts}" do not describe {len(operands)} operands'
        )
    arrays = promoted(*[ir.asarray(x, dtype_or(dtype, None)) for x in operands])
    labels = [labels_of(term, x.ndim) for term, x in zip(inputs, arrays)]
    result = result_labels(sides[1] if len(sides) > 1 else None, sum(labels, []))
    if len(arrays) == 1 and len(result) == arrays[0].ndim:
        return deliver(arranged(arrays[0], labels[0], result), out)
    terms = [diagonals(x, term) for x, term in zip(arrays, labels)]
    sizes = label_sizes(terms)
    terms = [without_broadcast_axes(x, term, sizes) for x, term in terms]
    terms = [
        summed_to(x, term, needed_beyond(terms, (k,), result)) for k, (x, term) in enumerate(terms)
    ]
    value = contract_all(terms, sizes, result)
    is_view = len(arrays) == 1 and len(result) == len(distinct(labels[0]))
    return deliver(ir.shared(value, arrays[0]) if is_view else value, out)
