package python_test

import (
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const pyplot = "import matplotlib.pyplot as plt\nplt.rc('figure', figsize=(1, 1))\n"

func TestAFigureLeftOpenIsAnImage(t *testing.T) {
	example{code: pyplot + "plt.plot([1, 2])", echo: true, made: []string{"figure-1.png"}}.
		run(t, sandpittest.Runner(t, sandpit.Policy{}), "")
}

func TestEachPictureComesBackOnce(t *testing.T) {
	runInSession(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{code: pyplot + "plt.plot([1]); plt.show(); plt.plot([2]); plt.show(); plt.show()", made: []string{"figure-1.png", "figure-2.png"}},
		{code: "plt.plot([1]); plt.savefig('own.png'); plt.show()", made: []string{"own.png"}},
		{code: "figure, axes = plt.subplots(); plt.show(); figure.savefig('late.png')", made: []string{"late.png"}},
		{code: "plt.plot([1]); plt.savefig('first.png'); plt.clf(); plt.hist([1])", made: []string{"figure-3.png", "first.png"}},
		{code: "import io\nplt.plot([1]); plt.savefig(io.BytesIO())", made: []string{"figure-4.png"}},
		{code: "empty = plt.figure()"},
		{code: "axes.set_title('again')", made: []string{"figure-5.png"}},
		{code: "figure", made: []string{"figure-6.png"}},
		{code: "for n in range(3):\n    plt.cla(); plt.plot([n]); plt.pause(0.001)", made: []string{"figure-7.png"}},
		{code: "from PIL import Image\nimage = Image.new('CMYK', (2, 2)); image.show(); image.show()", made: []string{"image-1.png"}},
		{code: "image = Image.new('L', (2, 2)); image.save('grey.png'); image.show()", made: []string{"grey.png"}},
		{code: "image.putpixel((0, 0), 9)\nimage", made: []string{"image-2.png"}},
	})
}
