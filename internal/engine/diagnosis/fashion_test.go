package diagnosis_test

import (
	"compress/gzip"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

const side = 28

func readIDX(t *testing.T, name string, header int) []byte {
	directory := os.Getenv("FASHION_MNIST")
	if directory == "" {
		t.Skip("set FASHION_MNIST to the directory of its .gz files to run this trial, which takes minutes")
	}
	file, err := os.Open(filepath.Join(directory, name))
	must(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	return data[header:]
}

// loadFashionMNIST draws from the training images of Fashion-MNIST (Xiao, Rasul and Vollgraf 2017),
// none twice in a trial.
func loadFashionMNIST(t *testing.T) distribution {
	pixels, labels := readIDX(t, "train-images-idx3-ubyte.gz", 16), readIDX(t, "train-labels-idx1-ubyte.gz", 8)
	var trial *rand.Rand
	var unused []int
	return distribution{noise: 25, smooth: newBlurFilter(1),
		draw: func(random *rand.Rand, rows, classes int) (drawn [][]float64) {
			if random != trial {
				trial, unused = random, random.Perm(len(labels))
			}
			for ; len(drawn) < rows; unused = unused[1:] {
				if int(labels[unused[0]]) < classes {
					row := make([]float64, side*side)
					for j := range row {
						row[j] = float64(pixels[unused[0]*len(row)+j])
					}
					drawn = append(drawn, row)
				}
			}
			return drawn
		}}
}

// newBlurFilter is a Gaussian filter of that many pixels.
func newBlurFilter(deviation float64) func([]float64) []float64 {
	var weights [side]float64
	for i := range weights {
		weights[i] = math.Exp(-float64(i*i) / (2 * deviation * deviation))
	}
	radius := int(math.Ceil(3 * deviation))
	// Each pass also transposes, so two make the whole filter.
	pass := func(image []float64) []float64 {
		out := make([]float64, len(image))
		for y := range side {
			for x := range side {
				var sum, total float64
				for from := max(0, x-radius); from <= min(side-1, x+radius); from++ {
					weight := weights[max(from-x, x-from)]
					sum, total = sum+weight*image[y*side+from], total+weight
				}
				out[x*side+y] = sum / total
			}
		}
		return out
	}
	return func(image []float64) []float64 { return pass(pass(image)) }
}

func TestFashionMNIST(t *testing.T) {
	w := loadFashionMNIST(t)
	for name, n := range map[string]sizes{
		"split": {real: 4000, generated: 4000, test: 0}, "test": {real: 4000, generated: 4000, test: 4000},
	} {
		t.Run(name, func(t *testing.T) {
			w.assertFaultsDiagnosed(t, n, standardReport...)
			w.assertNoFalseAlarms(t, n, "outliers")
		})
	}
}
