package spool

import (
	"cmp"
	"io"
	"io/fs"
	"sync"
)

// A Buffer keeps the head and the tail of a stream. Its bytes lie in this order:
//
//	first (memory), head (disk), dropped, tail (disk), last (memory)
type Buffer struct {
	store *Store
	limit int64

	mu          sync.Mutex
	first, last []byte
	head, tail  []block
	dropped     int64
	released    bool
	// fault is why the store first failed to keep bytes that the limit allowed.
	fault error
}

// NewBuffer returns a buffer that keeps about limit bytes and never more,
// or less when the store is full. The limit is at least 128 KiB.
func (s *Store) NewBuffer(limit int64) *Buffer {
	return &Buffer{store: s, limit: max(limit, 4*blockSize)}
}

// Write never fails: what cannot be kept is dropped from the middle.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.released {
		return len(p), nil
	}
	n := min(len(p), blockSize-len(b.first))
	b.first = append(b.first, p[:n]...)
	for rest := p[n:]; len(rest) > 0; rest = rest[n:] {
		if len(b.last) == 2*blockSize {
			b.spill()
		}
		n = min(len(rest), 2*blockSize-len(b.last))
		b.last = append(b.last, rest[:n]...)
		for b.kept() > b.limit && len(b.tail) > 0 {
			b.dropTail(1)
		}
	}
	return len(p), nil
}

// Growth gives the store's folder, and the least that its file must grow for an empty buffer to take size bytes.
func (b *Buffer) Growth(size int64) (dir string, bytes int64) {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	return b.store.dir, size - 3*blockSize - b.store.size
}

// spill moves the older half of last to disk.
func (b *Buffer) spill() {
	stored, err := b.store.put(b.last[:blockSize])
	b.fault = cmp.Or(b.fault, err)
	if err != nil && len(b.tail) > 0 {
		b.dropTail(1)
		stored, err = b.store.put(b.last[:blockSize])
	}
	switch {
	case err != nil:
		b.dropTail(len(b.tail))
		b.dropped += blockSize
	case b.dropped == 0 && b.headSize()+blockSize <= b.limit/2:
		b.head = append(b.head, stored)
	default:
		b.tail = append(b.tail, stored)
	}
	b.last = b.last[:copy(b.last, b.last[blockSize:])]
}

func (b *Buffer) dropTail(blocks int) {
	b.store.release(b.tail[:blocks]...)
	b.tail = b.tail[blocks:]
	b.dropped += int64(blocks) * blockSize
}

func (b *Buffer) headSize() int64 { return int64(len(b.first)) + int64(len(b.head))*blockSize }
func (b *Buffer) tailSize() int64 { return int64(len(b.last)) + int64(len(b.tail))*blockSize }
func (b *Buffer) kept() int64     { return b.headSize() + b.tailSize() }

// Size is how many bytes were written, and how many of those were dropped.
func (b *Buffer) Size() (written, dropped int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.kept() + b.dropped, b.dropped
}

// Fault says why bytes are missing that the limit allowed, which is the host's doing.
func (b *Buffer) Fault() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.fault
}

// Intact is how many bytes there are before the first that was dropped.
func (b *Buffer) Intact() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dropped > 0 {
		return b.headSize()
	}
	return b.kept()
}

// OnDisk reports whether releasing the buffer would give the store room.
func (b *Buffer) OnDisk() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.head)+len(b.tail) > 0
}

// MaxMemory is about the most that Memory gives.
const MaxMemory = 4 * blockSize

// Memory is about how much of the server's memory the buffer holds.
func (b *Buffer) Memory() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return cap(b.first) + cap(b.last) + 16*(len(b.head)+len(b.tail))
}

// Release gives the buffer's space back. Later writes are ignored and reads fail.
func (b *Buffer) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.store.release(append(b.head, b.tail...)...)
	b.first, b.last, b.head, b.tail, b.released = nil, nil, nil, nil, true
}

// Reader reads what is kept, with a mark where bytes were dropped. Writing must have ended.
func (b *Buffer) Reader() *io.SectionReader {
	b.mu.Lock()
	defer b.mu.Unlock()
	v := view{buffer: b}
	if b.dropped > 0 {
		v.mark = []byte(mark(b.dropped))
	}
	return io.NewSectionReader(v, 0, b.kept()+int64(len(v.mark)))
}

type view struct {
	buffer *Buffer
	mark   []byte
}

func (v view) ReadAt(p []byte, offset int64) (int, error) {
	v.buffer.mu.Lock()
	defer v.buffer.mu.Unlock()
	return v.readLocked(p, offset)
}

func (v view) readLocked(p []byte, offset int64) (done int, err error) {
	b := v.buffer
	if b.released {
		return 0, fs.ErrClosed
	}
	memory := func(data []byte) {
		skip := min(offset, int64(len(data)))
		offset -= skip
		done += copy(p[done:], data[skip:])
	}
	disk := func(blocks []block) {
		skip := min(offset/blockSize, int64(len(blocks)))
		offset -= skip * blockSize
		for i := int(skip); i < len(blocks) && done < len(p) && err == nil; i++ {
			var n int
			n, err = blocks[i].file.ReadAt(p[done:min(len(p), done+blockSize-int(offset))], blocks[i].offset+offset)
			done, offset = done+n, 0
		}
		if err != nil && b.fault == nil {
			b.fault = diskError(err)
		}
	}
	memory(b.first)
	if disk(b.head); err != nil {
		return done, err
	}
	memory(v.mark)
	if disk(b.tail); err != nil {
		return done, err
	}
	if memory(b.last); done < len(p) {
		err = io.EOF
	}
	return done, err
}
