import typing as _typing

import numpy as _np
import numpy.typing as _npt

class _HasDLPack(_typing.Protocol):
    def __dlpack_device__(self) -> tuple[_typing.Any, int]: ...

class _HasInterface(_typing.Protocol):
    @property
    def __cuda_array_interface__(self) -> _typing.Any: ...

class _HasStream(_typing.Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...

_OnDevice: _typing.TypeAlias = _HasDLPack | _HasInterface
_Out: _typing.TypeAlias = _OnDevice | _npt.NDArray[_typing.Any] | None
_Stream: _typing.TypeAlias = int | _HasStream | None

class _Ufunc(_typing.Protocol):
    def __call__(
        self,
        *operands: _npt.ArrayLike | _OnDevice,
        out: _Out | tuple[_Out, ...] = ...,
        stream: _Stream = ...,
        **others: _typing.Any,
    ) -> _typing.Any: ...
    def __getattr__(self, name: str) -> _typing.Any: ...

class DeviceArray:
    """A result on the GPU."""

    shape: tuple[int, ...]
    dtype: _np.dtype[_typing.Any]
    ndim: int
    size: int
    __cuda_array_interface__: dict[str, _typing.Any]
    def copy_to_host(self) -> _npt.NDArray[_typing.Any]: ...
    @staticmethod
    def release_memory() -> None: ...
    def __array__(
        self, dtype: _typing.Any = ..., copy: bool | None = ...
    ) -> _npt.NDArray[_typing.Any]: ...
    def __dlpack__(self, **options: _typing.Any) -> _typing.Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __float__(self) -> float: ...
    def __int__(self) -> int: ...
