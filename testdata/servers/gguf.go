package servers

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// A tensor holds 32-bit floats, row after row.
type tensor struct {
	shape  []uint64 // the length of a row comes first
	values []float32
}

// The codes of GGUF's value types.
const (
	ggufUint32  uint32 = 4
	ggufInt32   uint32 = 5
	ggufFloat32 uint32 = 6
	ggufBool    uint32 = 7
	ggufString  uint32 = 8
	ggufArray   uint32 = 9
)

// encodeGGUF writes a model file in version 3 of the format, which is
// specified in docs/gguf.md of github.com/ggml-org/ggml.
func encodeGGUF(metadata map[string]any, tensors map[string]tensor) []byte {
	var header, data ggufWriter
	header.WriteString("GGUF")
	header.put(uint32(3), uint64(len(tensors)), uint64(len(metadata)))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		header.put(key)
		header.putTyped(metadata[key])
	}
	const float32Tensor = uint32(0)
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		t := tensors[name]
		header.put(name, uint32(len(t.shape)), t.shape, float32Tensor, uint64(data.Len()))
		data.put(t.values)
		data.align()
	}
	header.align()
	return append(header.Bytes(), data.Bytes()...)
}

type ggufWriter struct{ bytes.Buffer }

func (w *ggufWriter) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			w.put(uint64(len(text)), []byte(text))
		} else if err := binary.Write(w, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func (w *ggufWriter) putTyped(value any) {
	switch v := value.(type) {
	case int:
		w.put(ggufUint32, uint32(v))
	case float64:
		w.put(ggufFloat32, float32(v))
	case bool:
		w.put(ggufBool, v)
	case string:
		w.put(ggufString, v)
	case []int32:
		w.put(ggufArray, ggufInt32, uint64(len(v)), v)
	case []float32:
		w.put(ggufArray, ggufFloat32, uint64(len(v)), v)
	case []string:
		w.put(ggufArray, ggufString, uint64(len(v)))
		for _, text := range v {
			w.put(text)
		}
	default:
		panic(fmt.Sprintf("GGUF has no type for %T", value))
	}
}

func (w *ggufWriter) align() {
	const alignment = 32
	w.Write(make([]byte, (alignment-w.Len()%alignment)%alignment))
}
