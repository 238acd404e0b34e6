"""Makes a failing program as small as it can be while it fails in the same way."""

import ast


def is_value(node):
    if isinstance(node, ast.Name):
        return node.id not in ("np", "abs", "max", "min", "range")
    return isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp | ast.Subscript | ast.Compare)


def deletions(node, parent):
    """Lists of nodes that could stand in for a statement, or for one of the results."""
    if isinstance(parent, ast.Tuple) or not isinstance(node, ast.expr | ast.Return | ast.Import):
        yield []
    if isinstance(node, ast.If | ast.For | ast.While):
        yield from filter(None, [node.body, node.orelse])


def extractions(node, _parent):
    """The same for an expression: its smallest parts, and then its operands."""
    if isinstance(node, ast.expr):
        parts = [part for part in ast.walk(node) if part is not node and is_value(part)]
        parts.sort(key=lambda part: len(ast.unparse(part)))
        operands = [part for part in parts if part in set(ast.iter_child_nodes(node))]
        yield from ([part] for part in parts[:2] + operands)


def places(node):
    """Each statement and expression below a node, with its parent, from the last to the first."""
    for child in reversed(list(ast.iter_child_nodes(node))):
        if isinstance(child, ast.stmt | ast.expr):
            if child is not getattr(node, "func", None):
                yield child, node
            yield from places(child)


def spliced(tree, parent, node, nodes):
    """The tree's text with some nodes in place of one."""
    for field, value in ast.iter_fields(parent):
        if value is node:
            setattr(parent, field, nodes[0])
        elif isinstance(value, list) and node in value:
            at = value.index(node)
            setattr(parent, field, value[:at] + nodes + value[at + 1 :])
        else:
            continue
        text = ast.unparse(tree)
        setattr(parent, field, value)
    return text


def sweep(text, simplify, fails):
    tree, place = ast.parse(text), 0
    while place < len(found := list(places(tree))):
        node, parent = found[place]
        variants = dict.fromkeys(spliced(tree, parent, node, n) for n in simplify(node, parent))
        if smaller := next(filter(fails, variants), None):
            text, tree = smaller, ast.parse(smaller)
        else:
            place += 1
    return text


def shrink_text(text, fails):
    before = None
    while text != before:
        before = text
        text = sweep(sweep(text, deletions, fails), extractions, fails)
    return text


def shrink_sizes(sizes, fails):
    for name in sizes:
        ladder = (size for size in (2, 3, 5, 9, 17, 33, 65, 257, 4097) if size < sizes[name])
        sizes = next(filter(fails, (sizes | {name: size} for size in ladder)), sizes)
    return sizes


def shrink(text, sizes, fails):
    """`fails(text, sizes)` tells whether a candidate still shows the fault."""
    sizes = shrink_sizes(sizes, lambda candidate: fails(text, candidate))
    text = shrink_text(text, lambda candidate: fails(candidate, sizes))
    return text, shrink_sizes(sizes, lambda candidate: fails(text, candidate))
