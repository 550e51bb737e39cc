#!/bin/bash
# A tour of the API with curl and jq. Start the server, then run: bash examples/tour.sh
# It reads GENSCORE_URL and GENSCORE_TOKEN, and deletes the run and the dataset that it creates.
set -euo pipefail
url=${GENSCORE_URL:-http://127.0.0.1:8080}
temp_directory=$(mktemp -d)
trap 'rm -r "$temp_directory"' EXIT

# call_api PATH ARGUMENT... runs curl. It fails, with the server's message, if the request is refused.
call_api() {
  local reply
  reply=$(curl --silent --show-error --fail-with-body \
    ${GENSCORE_TOKEN:+--oauth2-bearer "$GENSCORE_TOKEN"} "$url$1" "${@:2}") ||
    { echo "$reply" >&2 && return 1; }
  echo "$reply"
}

# check_reply FILTER CONDITION prints the filtered reply, and exits unless CONDITION holds for it.
check_reply() { jq --compact-output "$1 | if $2 then . else error(\"unexpected: \(.)\") end"; }

print_heading() { printf '\n# %s\n' "$*"; }

# generate_ring SEED MODES prints a table of 1,000 points around the first MODES of eight centres on a circle.
generate_ring() {
  awk -v seed="$1" -v modes="$2" 'function noise() { return (rand() + rand() + rand() - 1.5) / 5 }
    BEGIN { srand(seed); print "x,y"
      for (i = 0; i < 1000; i++) {
        angle = i % modes * atan2(1, 1)
        print cos(angle) + noise() "," sin(angle) + noise()
      } }'
}

print_heading "One metric, on arrays in JSON: both points look real, and they miss the real spread."
call_api /v1/score/precision_recall -d '{"real": [0, 1, 3, 7], "generated": [0.4, 0.6], "k": 1}' |
  check_reply .metrics '.precision_recall | .precision == 1 and .recall == 0'

print_heading "Store the reference once. CSV, .npy and Parquet are all detected by their content."
generate_ring 1 8 >"$temp_directory/real.csv"
call_api /v1/datasets/tour-real -T "$temp_directory/real.csv" | check_reply '{name, rows, dims}' '.rows == 1000'

print_heading "The standard report on a model that has lost half the modes, with a baseline and a diagnosis."
generate_ring 2 4 >"$temp_directory/generated.csv"
call_api /v1/score -F real=tour-real -F generated=@"$temp_directory/generated.csv" -F baseline=true \
  >"$temp_directory/report.json"
check_reply '{recall: .metrics.precision_recall.recall, baseline: .baseline.precision_recall.recall}' \
  '.recall < 0.6 and .baseline > 0.9' <"$temp_directory/report.json"
check_reply .diagnosis 'any(.code == "mode_dropping")' <"$temp_directory/report.json"

print_heading "The same samples again come from the cache."
call_api /v1/score/frechet -F real=tour-real -F generated=@"$temp_directory/generated.csv" |
  check_reply '{cached}' .cached

print_heading "An invalid request gets an error that names its field, cause and remedy."
{ call_api /v1/score/precision_recall -F real=tour-real -F generated=tour-real -F k=0 2>&1 || true; } |
  grep '^{' | check_reply '{status, detail}' '.status == 422'

print_heading "A training loop submits each checkpoint as a job, and continues."
jobs=()
for step in 1 2 3 4; do
  generate_ring "1$step" $((2 * step)) >"$temp_directory/generated.csv"
  jobs+=("$(call_api /v1/jobs -F real=tour-real -F generated=@"$temp_directory/generated.csv" \
    -F metrics=precision_recall,frechet -F run=tour -F step=$step \
    -F tags='{"seed": 1}' -F logged="{\"modes\": $((2 * step))}" | jq --raw-output .id)")
done
for job in "${jobs[@]}"; do
  while [[ $(call_api "/v1/jobs/$job" | jq --raw-output .state) =~ queued|running ]]; do sleep 0.2; done
  call_api "/v1/jobs/$job" | check_reply '{step, state, progress}' '.state == "done"'
done

print_heading "The run's curve, its best step, and its export."
call_api /v1/runs/tour | check_reply '[.points[].metrics.precision_recall.recall]' 'length == 4 and . == sort'
call_api '/v1/runs/tour/best?field=frechet.distance' | check_reply '{step, value}' '.step == 4'
call_api '/v1/runs/tour?format=csv&fields=frechet.distance,logged'

print_heading "Prometheus sees the latest step."
call_api /metrics | grep '^genscore_score{.*field="recall".*run="tour"'

print_heading "Clean up."
call_api /v1/runs/tour -X DELETE
call_api /v1/datasets/tour-real -X DELETE
