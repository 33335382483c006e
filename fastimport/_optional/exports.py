"""All that the core may use of the optional features."""

from fastimport._optional.cache.compilers.builtin_calls import generated_code, zip_files
from fastimport._optional.cache.compilers.pytest_modules import pytest_modules
from fastimport._optional.cache.compilers.regexes import regexes
from fastimport._optional.cache.feature import cache_feature, open_cache
from fastimport._optional.defer_gc import DeferGcFeature
from fastimport._optional.exit_report import exit_report
from fastimport._optional.module_hook import ModuleHook
from fastimport._optional.pack.distribution_metadata import PackedMetadataFeature
from fastimport._optional.pack.recorder import open_recorder
from fastimport._optional.pack.serving import PackFeature, ReadAheadFeature, open_pack
from fastimport._optional.path_variable import extend_path, repeat_for_site

__all__ = ["OPTIONAL_FEATURES", "exit_report", "extend_path", "repeat_for_site"]
__all__ += ["open_cache", "open_pack", "open_recorder"]

OPTIONAL_FEATURES = (
    DeferGcFeature(),
    cache_feature,
    PackFeature(),
    ReadAheadFeature(),
    PackedMetadataFeature(),
    regexes,
    generated_code,
    zip_files,
    pytest_modules,
    ModuleHook(),  # Last, since the others say whether it is needed.
)
