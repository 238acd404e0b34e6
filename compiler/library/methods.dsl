"""The methods of Python's own types: `list.pop` is `list_pop`. A few are in stage/attribute.c."""

from intrinsics import check, known

_MISSING = ...


def _index(items, wanted):
    position = -1
    for i, item in enumerate(items):
        if item == wanted:
            position = i
            break
    check(position >= 0, ValueError, "the item is not in the sequence")
    return position


def _count(items, wanted):
    return sum(int(item == wanted) for item in items)


list_index = tuple_index = _index
list_count = tuple_count = _count


def list_copy(self):
    return list(self)


def list_clear(self):
    self[:] = []


def list_insert(self, index, item):
    self[index:index] = [item]


def list_pop(self, index=-1):
    item = self[index]
    if known(index == -1):
        self[:] = self[:-1]
    else:
        position = index % len(self)
        self[position : position + 1] = []
    return item


def list_remove(self, item):
    list_pop(self, _index(self, item))


def list_reverse(self):
    self[:] = self[::-1]


def list_sort(self, *, key=None, reverse=False):
    self[:] = sorted(self, key=key, reverse=reverse)


def dict_keys(self):
    return list(self)


def dict_values(self):
    return [self[key] for key in self]


def dict_items(self):
    return [(key, self[key]) for key in self]


def dict_get(self, key, default=None):
    return self[key] if key in self else default


def dict_copy(self):
    return dict(self)


def dict_update(self, /, *others, **entries):
    self |= dict(*others, **entries)


def dict_setdefault(self, key, default=None):
    if key not in self:
        self[key] = default
    return self[key]


def dict_pop(self, key, default=_MISSING):
    value = self[key] if default is _MISSING else dict_get(self, key, default)
    others = {name: self[name] for name in self if name != key}
    self.clear()
    self |= others
    return value


_LOWER = "abcdefghijklmnopqrstuvwxyz"
_UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_SPACE = " \t\n\r"


def _ascii(text):
    if not all(c <= "~" for c in text):
        raise NotImplementedError("this method is supported only for ASCII strings")
    return text


def str_find(self, part):
    for i, _ in enumerate(self + " "):
        if self[i : i + len(part)] == part:
            return i
    return -1


def str_index(self, part):
    check(part in self, ValueError, "the substring is not in the string")
    return str_find(self, part)


def str_split(self, sep=None):
    if sep is None:
        spaced = "".join(" " if c in _SPACE else c for c in self)
        return [word for word in str_split(spaced, " ") if word]
    check(sep != "", ValueError, "the separator is empty")
    at = str_find(self, sep)
    return [self] if at < 0 else [self[:at]] + str_split(self[at + len(sep) :], sep)


def str_replace(self, old, new):
    return new.join(str_split(self, old))


def str_count(self, part):
    return len(str_split(self, part)) - 1


def str_startswith(self, prefix):
    if isinstance(prefix, tuple):
        return any(str_startswith(self, one) for one in prefix)
    return self[: len(prefix)] == prefix


def str_endswith(self, suffix):
    if isinstance(suffix, tuple):
        return any(str_endswith(self, one) for one in suffix)
    return len(suffix) <= len(self) and self[len(self) - len(suffix) :] == suffix


def str_strip(self, characters=_SPACE):
    kept = [i for i, c in enumerate(self) if c not in characters]
    return self[kept[0] : kept[-1] + 1] if kept else ""


def str_lower(self):
    return "".join(_LOWER[_UPPER.find(c)] if c in _UPPER else c for c in _ascii(self))


def str_upper(self):
    return "".join(_UPPER[_LOWER.find(c)] if c in _LOWER else c for c in _ascii(self))


def str_isalpha(self):
    return self != "" and all(c in _LOWER + _UPPER for c in _ascii(self))


def str_isdigit(self):
    return self != "" and all(c in "0123456789" for c in _ascii(self))


def str_format(self, /, *values, **named):
    """Fields are {}, {0} or {name}, each with an optional :format."""
    pieces, used = [], 0
    for i, part in enumerate(self.replace("{{", "\x01").replace("}}", "\x02").split("{")):
        if i > 0:
            field, part = part.split("}")
            name, spec = (field.split(":") + [""])[:2]
            value = values[int(name)] if name.isdigit() else named[name] if name else values[used]
            used += name == ""
            pieces.append(format(value, spec))
        pieces.append(part.replace("\x01", "{").replace("\x02", "}"))
    return "".join(pieces)


def _converted(value, flags, kind):
    if kind in "sr":
        return format(str(value) if kind == "s" else repr(value), flags[1:] if "-" in flags else flags and ">" + flags)
    if kind in "di":
        value, kind = int(value), "d"
    return format(value, flags.replace("-", "<") + kind)


def _interpolate(self, values):
    """`self % values`."""
    values = list(values) if isinstance(values, tuple) else [values]
    first, *parts = [part.replace("\x01", "%") for part in self.replace("%%", "\x01").split("%")]
    check(len(parts) == len(values), TypeError, "the number of values differs from that of the % fields")
    pieces = [first]
    for part, value in zip(parts, values):
        end = [c in _LOWER + _UPPER for c in part].index(True)
        pieces += [_converted(value, part[:end], part[end]), part[end + 1 :]]
    return "".join(pieces)


def int_bit_length(self):
    bits, rest = 0, abs(self)
    while rest > 0:
        bits, rest = bits + 1, rest >> 1
    return bits


def float_is_integer(self):
    return self % 1.0 == 0
