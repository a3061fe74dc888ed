package picture

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
)

func encode(t *testing.T, encoder func(io.Writer, image.Image) error, m image.Image) []byte {
	t.Helper()
	var data bytes.Buffer
	if err := encoder(&data, m); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func fit(t *testing.T, data []byte, limit int, wantType string) image.Image {
	t.Helper()
	fitted, mimeType, err := Fit(t.Context(), data, limit)
	if err != nil {
		t.Fatal(err)
	}
	m, format, err := image.Decode(bytes.NewReader(fitted))
	if err != nil || len(fitted) > limit || mimeType != wantType || mimeType != "image/"+format {
		t.Fatalf("%d bytes of %s labelled %s: %v", len(fitted), format, mimeType, err)
	}
	return m
}

func TestASmallImageIsUnchanged(t *testing.T) {
	data := encode(t, png.Encode, image.NewGray(image.Rect(0, 0, 30, 20)))
	if got, _, err := Fit(t.Context(), data, len(data)); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the image changed; error %v", err)
	}
}

func TestNoiseIsScaledToTheLimit(t *testing.T) {
	noise := image.NewRGBA(image.Rect(0, 0, 400, 200))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	size := fit(t, encode(t, png.Encode, noise), 10_000, "image/jpeg").Bounds().Size()
	if size.X < 100 || size.X/2 != size.Y {
		t.Errorf("scaled to %v", size)
	}
}

func TestAThinLineOnATransparentChartSurvivesScaling(t *testing.T) {
	chart := image.NewNRGBA(image.Rect(0, 0, 10_000, 20))
	for y := range 20 {
		chart.Set(5000, y, color.Black)
	}
	m := fit(t, encode(t, png.Encode, chart), 1<<20, "image/png")
	gray := func(x int) uint8 { return color.GrayModel.Convert(m.At(x, 1)).(color.Gray).Y }
	if m.Bounds().Dx() != maxSide || gray(0) != 255 || min(gray(999), gray(1000)) > 230 {
		t.Errorf("width %d, background %d, line %d", m.Bounds().Dx(), gray(0), gray(1000))
	}
}

func TestABitmapBecomesAPNG(t *testing.T) {
	fit(t, encode(t, bmp.Encode, image.NewGray(image.Rect(0, 0, 8, 8))), 1<<20, "image/png")
}

func TestBrokenAndHugeImagesAreRefused(t *testing.T) {
	whole := encode(t, png.Encode, image.NewGray(image.Rect(0, 0, 64, 64)))
	huge := encode(t, bmp.Encode, image.NewGray(image.Rect(0, 0, 1, 1)))
	binary.LittleEndian.PutUint32(huge[18:], 5000)
	binary.LittleEndian.PutUint32(huge[22:], 5000)
	for want, data := range map[string][]byte{"not a valid image (": whole[:len(whole)-20], "not a valid": []byte("text"), "5000 by 5000": huge} {
		if _, _, err := Fit(t.Context(), data, 1<<20); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDecodingStopsWithItsContext(t *testing.T) {
	data := encode(t, png.Encode, image.NewGray(image.Rect(0, 0, 8, 8)))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	// A free turn and an ended context are both ready, and Fit may see either first.
	for range 20 {
		if _, _, err := Fit(ctx, data, 1<<20); err == nil {
			t.Fatal("the image was decoded")
		}
	}
}
