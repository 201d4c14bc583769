"""A wgmma needs each of its fences and waits."""

import pytest

from gpuspec import u32
from warpproof import buffer, claim, kernel, prove

PTX = """
.version 8.0
.target sm_90a
.address_size 64
.shared .align 1024 .b8 factors[2048];
.visible .entry product(.param .u64 out) {
  .reg .b32 %t, %base, %at, %d<2>; .reg .b64 %descriptor, %p;
  mov.u32 %t, %tid.x; mov.u32 %base, factors; mad.lo.u32 %at, %t, 16, %base;
  st.shared.v4.b32 [%at], {%t, %t, %t, %t};
  fence.proxy.async;
  bar.sync 0;
  shr.u32 %base, %base, 4; cvt.u64.u32 %descriptor, %base; add.u64 %descriptor, %descriptor, 0x1000080000;
  mov.b32 %d0, 0; mov.b32 %d1, 0;
  wgmma.fence.sync.aligned;
  wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%d0, %d1}, %descriptor, %descriptor, 1, 1, 1, 0, 0;
  wgmma.commit_group.sync.aligned;
  wgmma.wait_group.sync.aligned 0;
  ld.param.u64 %p, [out]; cvta.to.global.u64 %p, %p; mad.wide.u32 %p, %t, 4, %p;
  st.global.b32 [%p], %d0;
  bar.sync 1;
  st.shared.b32 [%at], %t;
  ret;
}
"""


@pytest.mark.parametrize(
    ("old", "new", "verdict", "said"),
    [
        ("", "", "proved", ""),
        ("fence.proxy.async;\n  bar.sync 0;", "bar.sync 0; fence.proxy.async;", "proved", ""),
        ("fence.proxy.async;", "", "unknown", "a race on"),
        ("wgmma.fence.sync.aligned;", "", "unknown", "with no wgmma.fence"),
        ("wgmma.wait_group", "st.shared.b32 [%at], %d1; wgmma.wait_group", "refuted", "a race on"),
        ("wgmma.wait_group", "add.u32 %d1, %d1, 1; wgmma.wait_group", "unknown", "before the wgmma is waited for"),
        ("wgmma.commit_group.sync.aligned;", "", "refuted", "a wgmma that is not waited for"),
        ("bar.sync 0;", "", "refuted", "a race on"),
        ("bar.sync 1;", "", "refuted", "a race on"),
        ("0x1000080000", "0x1000080001", "refuted", "out of the bounds"),
        (".align 1024", ".align 128", "unsupported", "aligned to 1024 bytes"),
    ],
)
def test_an_edit_has_its_verdict(tmp_path, old, new, verdict, said):
    (tmp_path / "product.ptx").write_text(PTX.replace(old, new))
    product = kernel(tmp_path / "product.ptx", "product")

    @claim
    def is_safe():
        product[1, 128](buffer(u32, 128, "out"))

    result = prove(is_safe, timeout=600)
    message = result.counterexample.message if result.counterexample else result.message
    assert (result.verdict, said in message) == (verdict, True), message
