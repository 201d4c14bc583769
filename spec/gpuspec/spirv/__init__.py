"""SPIR-V's group instructions as SYCL uses them, on untyped terms. Every work-item of the group takes part."""

from gpuspec.spirv.groups import COMBINATIONS, combine, read_item, shuffle_source

__all__ = ["COMBINATIONS", "combine", "read_item", "shuffle_source"]
