# The detector slows arithmetic and SQLite tenfold or more, so it runs where goroutines
# share state. The handlers' tests run every metric, and the trials a real process.
debian gcc libc6-dev
go test -race -timeout 25m ./internal/{service/memory,compute/parallel,progress,store,service/scoring,service/jobs,handlers}
go test -race ./internal/engine -run 'Cached|Copies|Once|Column'
go test -race ./internal/formats -run 'Chunk|Parquet|Arrow'
go test -race ./internal/cli -run 'Acknowledged|StalledUpload|SIGTERM$|ScoreJSON|ReadIsBlocked'
