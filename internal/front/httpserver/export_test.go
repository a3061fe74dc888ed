package httpserver

// GuardedRoutes lists the routes that need a token.
func (s *Server) GuardedRoutes() (routes []string) {
	for _, route := range s.routes() {
		routes = append(routes, route.method+" "+route.path)
	}
	return routes
}

// Cancellable counts the calls for whose cancellation this server holds memory.
func (s *Server) Cancellable() int {
	s.cancellations.mu.Lock()
	defer s.cancellations.mu.Unlock()
	return len(s.cancellations.waiting)
}
