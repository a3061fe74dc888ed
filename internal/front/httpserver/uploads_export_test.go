package httpserver

import "github.com/sandpit/sandpit/internal/front/uploads"

// Uploads says what the server holds.
func (s *Server) Uploads() uploads.Usage { return s.uploads.Usage() }
