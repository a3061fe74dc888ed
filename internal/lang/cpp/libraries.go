package cpp

import (
	"strings"
	"sync"
)

// headers gives the options that a system header needs. A name that ends in "/" stands for all in that folder.
var headers = sync.OnceValue(func() map[string]string {
	return map[string]string{
		"omp.h": "-fopenmp",

		// Parts of the C library or the compiler that are linked apart, at least on older systems.
		"aio.h": "-lrt", "crypt.h": "-lcrypt", "dlfcn.h": "-ldl", "mqueue.h": "-lrt", "pty.h": "-lutil",
		"quadmath.h": "-lquadmath", "resolv.h": "-lresolv", "stdatomic.h": "-latomic", "execution": "-ltbb",

		"archive.h": "-larchive", "bzlib.h": "-lbz2", "lz4.h": "-llz4", "lz4frame.h": "-llz4", "lzma.h": "-llzma",
		"zlib.h": "-lz", "zstd.h": "-lzstd",

		"cblas.h": "-lopenblas -lblas", "fftw3.h": "-lfftw3", "gmp.h": "-lgmp", "gmpxx.h": "-lgmpxx -lgmp",
		"gsl/": "-lgsl -lgslcblas", "lapacke.h": "-llapacke", "mpfr.h": "-lmpfr -lgmp",
		"Eigen/": "-idirafter/usr/include/eigen3",

		"cjson/": "-lcjson", "expat.h": "-lexpat", "jansson.h": "-ljansson", "json-c/": "-ljson-c", "pcre.h": "-lpcre",
		"pcre2.h": "-lpcre2-8", "libxml/": "-idirafter/usr/include/libxml2 -lxml2", "yaml.h": "-lyaml", "yaml-cpp/": "-lyaml-cpp",

		"curl/": "-lcurl", "event2/": "-levent", "ffi.h": "-lffi", "openssl/": "-lssl -lcrypto", "sodium.h": "-lsodium",
		"sqlite3.h": "-lsqlite3", "uuid/": "-luuid", "uv.h": "-luv",

		"curses.h": "-lncurses", "ncurses.h": "-lncurses", "readline/": "-lreadline",
		"jpeglib.h": "-ljpeg", "png.h": "-lpng", "tiffio.h": "-ltiff",

		"fmt/": "-lfmt", "tbb/": "-ltbb", "oneapi/": "-ltbb",
		"gtest/": "-lgtest_main -lgtest", "gmock/": "-lgmock -lgtest_main -lgtest",
		"boost/filesystem.hpp": "-lboost_filesystem", "boost/program_options.hpp": "-lboost_program_options",
		"boost/thread.hpp": "-lboost_thread",
	}
})

func systemOptions(header string) string {
	if options, found := headers()[header]; found {
		return options
	}
	return headers()[header[:strings.IndexByte(header, '/')+1]]
}
