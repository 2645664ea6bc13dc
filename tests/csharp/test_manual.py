from tests.csharp.manual import compile_manual
from tests.csharp.toolchain import needs_toolchain


@needs_toolchain
def test_the_manuals_csharp_compiles():
    """test_live.py also runs its program."""
    assert compile_manual().exists()
