"""Makes a failing program as small as it can be while it fails in the same way."""

import ast
import copy


def simpler_nodes(node):
    """What could stand in for a node, the largest saving first."""
    if isinstance(node, ast.stmt):
        if not isinstance(node, ast.Return | ast.Import):
            yield []
        if isinstance(node, ast.If | ast.For | ast.While):
            yield from filter(None, [node.body, node.orelse])
    elif isinstance(node, ast.arg):
        yield []
    elif isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        parts = [part for part in ast.walk(node) if part is not node and is_value(part)]
        yield from sorted(parts, key=lambda part: len(ast.unparse(part)))[:3]
        yield from (part for part in parts if part in set(ast.iter_child_nodes(node)))


def is_value(node):
    if isinstance(node, ast.Name):
        return node.id not in ("np", "max", "min", "range") and isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp | ast.Subscript | ast.Compare)


def places(node):
    """Each (parent, field, index or None) below a node, parents before their children."""
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "func", "decorator_list"):
            yield from places(value) if field == "func" else ()
            continue
        children = list(enumerate(value))[::-1] if isinstance(value, list) else [(None, value)]
        for index, child in children:
            if isinstance(child, ast.AST):
                yield node, field, index
                yield from places(child)


def variants(text, place):
    """The texts that simplify one place, counted as `places` does, or None past the last."""
    tree = ast.parse(text)
    found = list(places(tree))
    if place >= len(found):
        return None
    parent, field, index = found[place]
    original = copy.copy(getattr(parent, field)) if index is not None else getattr(parent, field)
    node = original if index is None else original[index]
    options = list(simpler_nodes(node))
    if isinstance(parent, ast.Tuple) and len(original) > 1:
        options.insert(0, [])
    texts = []
    for option in options:
        spliced = option if isinstance(option, list) else [option]
        if index is None and len(spliced) != 1:
            continue
        setattr(
            parent,
            field,
            option if index is None else original[:index] + spliced + original[index + 1 :],
        )
        texts.append(ast.unparse(tree))
    return [variant for variant in dict.fromkeys(texts) if len(variant) < len(text)]


def shrink_text(text, fails):
    before = None
    while text != before:
        before, place = text, 0
        while (options := variants(text, place)) is not None:
            smaller = next(filter(fails, options), None)
            text, place = (smaller, place) if smaller else (text, place + 1)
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
