"""The names that need no import."""

from intrinsics import elementwise, function_object


def custom_jvp(f, nondiff_argnums=()):
    return function_object(f, defjvp=lambda rule: rule, defjvps=lambda *rules: None)


def stop_gradient(x):
    return elementwise("stop_gradient", x)
