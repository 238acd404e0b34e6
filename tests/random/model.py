"""What the generator knows about the text that it writes: symbolic shapes and element types."""

from dataclasses import dataclass, replace

import numpy as np

SHORT_NAMES = {"bool": "bool"} | {
    np.dtype(f"{kind}{size}").name: f"{kind}{8 * size}"
    for kind, sizes in (("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)), ("f", (4, 8)))
    for size in sizes
}
BOOL, I64, F64 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)


class Unfit(Exception):
    """The construct that was drawn cannot be used here; draw another."""


@dataclass(frozen=True)
class Dim:
    """A size. One with a `base` is made from an axis of that size by any of its `indexes`, or by
    any of its `calls`, which are templates of an array `{0}` and an `{axis}`."""

    size: str
    base: "Dim | None" = None
    indexes: tuple = ()
    calls: tuple = ()

    @property
    def root(self):
        return self.base.root if self.base else self


ONE = Dim("1")


def derived_dims(dim):
    n = dim.size
    return [
        Dim(f"max({n} - 1, 0)", dim, ("1:", ":-1", ":0:-1", "-2::-1")),
        Dim(f"max({n} - 2, 0)", dim, ("2:", "1:-1", ":-2")),
        Dim(f"(({n} + 1) // 2)", dim, ("::2", "::-2")),
        Dim(f"({n} // 2)", dim, ("1::2", f":{n} // 2")),
        Dim(f"min({n}, 3)", dim, (":3", "-3:")),
        Dim(f"(2 * {n})", dim, calls=("np.repeat({0}, 2, axis={axis})", "join")),
        Dim(f"({n} + 2)", dim, calls=("pad",)),
    ]


def shape_text(shape):
    return tuple_text(dim.size for dim in shape)


def tuple_text(items):
    items = list(map(str, items))
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def type_text(dtype):
    return "np.bool_" if dtype == BOOL else f"np.{dtype.name}"


def put(shape, axis, *dims):
    """The shape with one axis replaced by some others."""
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def insert(shape, axis, *dims):
    return (*shape[:axis], *dims, *shape[axis:])


def on_axis(axis, index):
    return ":, " * axis + index


@dataclass(frozen=True)
class Expr:
    """Text that can take an operator, a method or an index without more parentheses."""

    text: str
    shape: tuple
    dtype: np.dtype
    is_view: bool = False

    def __format__(self, _):
        return self.text

    @property
    def sample(self):
        return np.ones((1,) * len(self.shape), self.dtype)[()]

    def viewed(self, template, shape):
        return replace(self, text=template.format(self), shape=shape)

    def moved(self, template, shape):
        """The same elements in a new array."""
        return Expr(template.format(self), shape, self.dtype)


@dataclass(frozen=True)
class Number:
    """A Python number, which is weak in promotion."""

    text: str
    sample: object

    def __format__(self, _):
        return self.text


def apply(template, shape, *operands):
    """Fills in a template, and asks NumPy for the element type that results."""
    names = [f"x{i}" for i in range(len(operands))]
    scope = {"np": np} | {name: x.sample for name, x in zip(names, operands, strict=True)}
    try:
        with np.errstate(all="ignore"):
            dtype = eval(template.format(*names), scope).dtype
    except (TypeError, OverflowError, ValueError, AttributeError) as error:
        raise Unfit from error
    if dtype.name not in SHORT_NAMES:
        raise Unfit
    return Expr(template.format(*operands), shape, dtype)


def cast(x, dtype):
    if x.dtype == dtype:
        return x
    fits = x.dtype.kind != "f" or dtype.kind in "fb"
    text = x.text if fits else f"np.clip({x}, 0, 100)"
    return Expr(f"{text}.astype({type_text(dtype)})", x.shape, dtype)
