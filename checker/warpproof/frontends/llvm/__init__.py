"""HIP, SYCL and host C++: from source to LLVM IR, and from that to a program that `simt` runs."""
