"""Parse, verify and execute StableHLO text through jaxlib (tested with jax 0.10.2).

    verify(text)                   raises if the module does not parse or verify
    run(text, *numpy_args) -> list of arrays, from @main on XLA's CPU back end

`?` dimensions are refined from the arguments. Sizes that depend on *values*
verify but cannot run. Argument dtypes must match @main exactly.
"""

import jax
import numpy as np
from jax._src import compiler  # Private, so it can move between JAX versions.
from jax._src.interpreters import mlir
from jaxlib import xla_client
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

jax.config.update("jax_enable_x64", True)  # otherwise f64 and i64 arguments are narrowed


def _parse(text):
    module = ir.Module.parse(text)
    module.operation.verify()
    return module


def verify(text):
    with mlir.make_ir_context():
        _parse(text)


def _specialize(module, args):
    """Wrap @main in a caller with static shapes, then propagate them."""
    symbols = ir.SymbolTable(module.operation)
    inner = symbols["main"]
    types = [ir.RankedTensorType.get(a.shape, mlir.dtype_to_ir_type(a.dtype)) for a in args]
    formal, results = inner.type.inputs, inner.type.results
    ir.SymbolTable.set_symbol_name(inner, "dynamic_main")
    inner.attributes["sym_visibility"] = ir.StringAttr.get("private")
    with ir.InsertionPoint(module.body):
        outer = func.FuncOp("main", (types, results))
    with ir.InsertionPoint(outer.add_entry_block()):
        cast = [mlir.hlo.convert(t, a) for t, a in zip(formal, outer.arguments, strict=False)]
        func.ReturnOp(func.CallOp(list(results), "dynamic_main", cast).results)
    return mlir.refine_polymorphic_shapes(module)


def run(text, *args):
    args = tuple(map(np.asarray, args))
    device = jax.devices("cpu")[0]
    with mlir.make_ir_context(), ir.Location.unknown():
        module = _parse(text)
        formal = ir.SymbolTable(module.operation)["main"].type.inputs
        if not all(ir.RankedTensorType(t).has_static_shape for t in formal):
            module = _specialize(module, args)
        executable = device.client.compile_and_load(
            module, xla_client.DeviceList((device,)), compiler.get_compile_options(1, 1)
        )
    return [np.asarray(r) for r in executable.execute([jax.device_put(a, device) for a in args])]
