# Every fuzz target, for a fixed number of inputs that grow from the seeds in its test.
# An input that fails is saved under the package's testdata/fuzz, where go test replays it.
while IFS=: read -r file target; do
  input_count=20000
  # Such a target repeats its input to the length of several chunks.
  [[ $target != "func FuzzLong"* ]] || input_count=500
  go test "./$(dirname "$file")" -run '^$' -fuzz "^${target#func }\$" \
    -fuzztime "${GENSCORE_FUZZ_TIME:-${input_count}x}" -fuzzminimizetime 100x
done < <(git grep --only-matching --extended-regexp '^func Fuzz[[:alnum:]_]+' -- '*_test.go')
