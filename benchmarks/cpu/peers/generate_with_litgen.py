"""Writes litgen's bindings and stubs: `generate_with_litgen.py OUTPUT_STEM HEADER...`."""

import re
import sys
from pathlib import Path

import litgen

# Unless these are stripped, litgen finds nothing in PyTorch's headers.
_MACROS = re.compile(
    r"\b(TINYXML2_LIB|C10_(\w*API\w*|EXPORT|HOST_DEVICE|ALWAYS_INLINE|NOINLINE|NODISCARD|ERASE))\b"
    r"|^C10_\w*DIAGNOSTIC\w*\(.*\)$",
    re.MULTILINE,
)


def main() -> None:
    stem, *headers = sys.argv[1:]
    options = litgen.LitgenOptions()
    options.srcmlcpp_options.code_preprocess_function = lambda code: _MACROS.sub("", code)
    options.srcmlcpp_options.flag_quiet = True
    if Path(headers[0]).name == "tinyxml2.h":
        options.srcmlcpp_options.header_filter_acceptable__regex += "|_INCLUDED$"
        # The least that must be left out for its output to compile.
        options.class_exclude_by_name__regex = "^MemPool$"
        options.fn_exclude_by_name__regex = "^Identify$"
    else:
        options.srcmlcpp_options.header_filter_preprocessor_regions = False
    options.namespaces_root = ["tinyxml2", "c10"]
    generator = litgen.LitgenGenerator(options)
    for header in headers:
        try:
            generator.process_cpp_file(header)
        except Exception as error:  # The share of names that it emits shows what this loses.
            print(f"{header}: {error}", file=sys.stderr)
    Path(f"{stem}.cpp").write_text(generator.pydef_code())
    Path(f"{stem}.pyi").write_text(generator.stub_code())


if __name__ == "__main__":
    main()
