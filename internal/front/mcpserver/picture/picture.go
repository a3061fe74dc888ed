// Package picture makes an image that a program wrote fit to send to a model.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // these imports register their decoders
	"image/jpeg"
	"image/png"
	"math"
	"time"

	_ "golang.org/x/image/bmp"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"
)

const (
	// maxSide is what model APIs accept however many images a conversation has.
	maxSide = 2000
	minSide = 32
	// maxDecoded bounds the memory that a small file with a huge header can ask for.
	maxDecoded = 64 << 20
	// decodeTimeout bounds a decoding. A small JPEG can hold any number of passes over a large image.
	decodeTimeout = 15 * time.Second
)

// decoding admits one image at a time, which bounds the server's memory.
var decoding = make(chan struct{}, 1)

// Decodes reports whether Fit reads files of that type.
func Decodes(mimeType string) bool {
	switch mimeType {
	case "image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/tiff":
		return true
	}
	return false
}

// Fit returns the image in at most limit bytes, in a format that models read.
// An image that is fine as it is comes back unchanged, but only after being
// decoded: model APIs fail a whole conversation on one that is broken.
func Fit(ctx context.Context, data []byte, limit int) (fitted []byte, mimeType string, err error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || config.Width < 1 || config.Height < 1 {
		return nil, "", errors.New("it is not a valid image")
	}
	depth := bytesPerPixel(config.ColorModel)
	if format == "jpeg" && bytes.Contains(data, []byte{0xff, 0xc2}) {
		depth = 4 // A progressive one also holds every coefficient, so it gets the fewest pixels.
	}
	if float64(config.Width)*float64(config.Height)*depth > maxDecoded {
		return nil, "", fmt.Errorf("%d by %d pixels is too large to scale; save it at most 4000 by 4000",
			config.Width, config.Height)
	}
	select {
	case decoding <- struct{}{}:
		defer func() { <-decoding }()
	case <-ctx.Done():
		return nil, "", ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, decodeTimeout)
	defer cancel()
	original, _, err := image.Decode(interruptible{ctx, bytes.NewReader(data)})
	if err != nil && ctx.Err() != nil {
		return nil, "", errors.New("it takes too long to decode")
	} else if err != nil {
		return nil, "", fmt.Errorf("it is not a valid image (%w)", err)
	}
	side := max(config.Width, config.Height)
	fits, clientsShowIt := len(data) <= limit && side <= maxSide, format != "bmp" && format != "tiff"
	if fits && clientsShowIt {
		return data, "image/" + format, nil
	}
	return shrink(original, min(side, maxSide), format != "jpeg", limit)
}

// interruptible ends a decoder at its next read once ctx has ended.
type interruptible struct {
	ctx  context.Context
	data *bytes.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.data.Read(p[:min(len(p), 512)])
}

func bytesPerPixel(model color.Model) float64 {
	switch model {
	case color.RGBA64Model, color.NRGBA64Model:
		return 8
	case color.YCbCrModel, color.Gray16Model:
		return 2
	case color.GrayModel:
		return 1
	}
	return 4
}

// shrink prefers PNG, which keeps a chart's text sharp, and then JPEG at ever smaller sizes.
func shrink(source image.Image, side int, tryPNG bool, limit int) ([]byte, string, error) {
	for {
		scaled := scale(source, side)
		var out bytes.Buffer
		if tryPNG {
			if err := png.Encode(&out, scaled); err != nil || out.Len() <= limit {
				return out.Bytes(), "image/png", err
			}
			out.Reset()
		}
		if err := jpeg.Encode(&out, scaled, &jpeg.Options{Quality: 80}); err != nil || out.Len() <= limit {
			return out.Bytes(), "image/jpeg", err
		}
		side = int(float64(side) * 0.95 * math.Sqrt(float64(limit)/float64(out.Len())))
		if side < minSide {
			return nil, "", errors.New("there is no room for it in this reply; read_file returns it")
		}
		source, tryPNG = scaled, false
	}
}

// scale draws source on white, since JPEG has no transparency. It halves the
// size at most in one pass, so that no thin line falls between the samples; the
// kernel scalers do better but hold 32 bytes a pixel.
func scale(source image.Image, side int) image.Image {
	for {
		from := source.Bounds()
		longest := max(from.Dx(), from.Dy())
		step := max(side, (longest+1)/2)
		canvas := image.NewRGBA(image.Rect(0, 0, max(from.Dx()*step/longest, 1), max(from.Dy()*step/longest, 1)))
		draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src)
		draw.ApproxBiLinear.Scale(canvas, canvas.Rect, source, from, draw.Over, nil)
		if step == side {
			return canvas
		}
		source = canvas
	}
}
