# The seeded simulations of the standard errors, and the trial of the diagnosis on real images. go test alone runs
# only a few small ones.
debian dataset-fashion-mnist
go test -timeout 10m ./internal/estimators/distance -run StderrCovers -thorough -repeats 50
go test -timeout 10m ./internal/estimators/catalog -run CoverageExtended -repeats 50 \
  -images /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
go test -timeout 10m ./internal/engine -run WinnerExtended -trials 20
FASHION_MNIST=/usr/share/datasets/fashion-mnist go test -timeout 20m ./internal/engine/diagnosis -run FashionMNIST
