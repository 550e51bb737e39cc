package dataset

import (
	"context"
	"encoding/binary"
	"encoding/hex"

	"lukechampine.com/blake3"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// digest is the size in bytes that the values of a chunk were hashed with, then the hash.
type digest [1 + 32]byte

const idPrefix = "genscore set 1\n"

// ID identifies the matrix by its row count, its width and its values alone. Stores
// keep ids, so the definition must never change. It is, in hexadecimal,
//
//	BLAKE3-256("genscore set 1\n", rows, dims, digest of chunk 0, digest of chunk 1, …)
//
// with rows and dims as uint64. A chunk has the largest power of two of rows
// that holds at most 2^18 values, and at least one row; the last has the rest.
// Its digest is the byte 4 and the BLAKE3-256 of its values as float32 if all
// are exact in float32, or else the byte 8 and that of its values as float64.
// Text labels append each class name, preceded by its length in bytes as uint64.
// Everything is little-endian.
func (s *Matrix) ID() string {
	if s.IsDeferred() {
		return s.deferred.ID()
	}
	s.idOnce.Do(func() {
		message := binary.LittleEndian.AppendUint64([]byte(idPrefix), uint64(s.rows))
		message = binary.LittleEndian.AppendUint64(message, uint64(s.dims))
		digests := make([]digest, s.countChunks())
		err := parallel.For(context.Background(), len(digests), func(i int) error {
			if i < len(s.digests) {
				digests[i] = s.digests[i]()
			} else {
				digests[i] = s.newChunkHasher(i)()
			}
			return nil
		})
		if err != nil {
			panic(err) // The loop fails only by a panic.
		}
		for _, d := range digests {
			message = append(message, d[:]...)
		}
		for _, class := range s.classes {
			message = append(binary.LittleEndian.AppendUint64(message, uint64(len(class))), class...)
		}
		sum := blake3.Sum256(message)
		s.id = hex.EncodeToString(sum[:])
	})
	return s.id
}

// newChunkHasher returns a function that computes the digest of chunk i, even while a Builder modifies c.
func (c *content) newChunkHasher(i int) func() digest {
	if c.chunks32 != nil {
		chunk := c.chunks32[i]
		return func() digest { return computeDigest(chunk) }
	}
	chunk := c.chunks64[i]
	return func() digest {
		for _, v := range chunk {
			if float64(float32(v)) != v {
				return computeDigest(chunk)
			}
		}
		chunks32 := make([]float32, len(chunk))
		simd.Best().ToFloat32(chunks32, chunk)
		return computeDigest(chunks32)
	}
}

func computeDigest[T float](chunk []T) digest {
	d := digest{byte(sizeOf[T]())}
	sum := blake3.Sum256(reinterpret[byte](chunk))
	copy(d[1:], sum[:])
	return d
}
