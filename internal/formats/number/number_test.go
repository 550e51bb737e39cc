package number

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

// checkScan compares Scan with strconv, and reports whether Scan accepted the text.
func checkScan(t *testing.T, text string) bool {
	t.Helper()
	actual, end := Scan([]byte(text+",        "), 0, '.')
	if end == 0 {
		return false
	}
	expected, err := strconv.ParseFloat(text[:end], 64)
	if err != nil || actual != expected || !json.Valid([]byte(text[:end])) {
		t.Fatalf("%q: got %v from %d bytes, expected %v (%v)", text, actual, end, expected, err)
	}
	return true
}

func TestScanMatchesStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const iterationCount = 50_000
	acceptedCount := 0
	for range iterationCount {
		v := random.NormFloat64() * math.Pow(10, float64(random.IntN(20)-12))
		if checkScan(t, strconv.FormatFloat(v, 'g', -1, 64)) {
			acceptedCount++
		}
		checkScan(t, strconv.FormatFloat(float64(float32(v)), 'f', -1, 64))
		checkScan(t, strconv.FormatFloat(v, 'f', random.IntN(25), 64))
		checkScan(t, strconv.FormatFloat(math.Float64frombits(random.Uint64()), 'e', random.IntN(21), 64))
		halfway := new(big.Float).SetPrec(60).SetFloat64(v)
		halfway.Add(halfway, big.NewFloat((math.Nextafter(v, 0)-v)/2))
		checkScan(t, halfway.Text('e', 16+random.IntN(3)))
	}
	if acceptedCount < iterationCount*99/100 {
		t.Errorf("Scan accepted only %d of %d numbers", acceptedCount, iterationCount)
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		"0", "-0.0", "1e5", "9007199254740993.0", "0.99999999999999999", "9.999999999999999999e-01",
		"1.8446744073709551616", "1e", "01", "1.e3",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkScan(t, text) })
}
