# The NEON kernels, and the engine on two kinds of hard data, under emulation.
# The other tests pass the same way, but take minutes.
debian qemu-user
GOARCH=arm64 go vet ./internal/compute/simd
GOARCH=arm64 go test -exec qemu-aarch64 ./internal/compute/simd
GOARCH=arm64 go test -exec qemu-aarch64 ./internal/compute/knn -run '/(near_ties|heavy_tails)//neon'
