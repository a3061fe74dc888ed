package httpserver

// GuardedRoutes lists the routes that need a token.
func (s *Server) GuardedRoutes() (routes []string) {
	for _, route := range s.routes() {
		routes = append(routes, route.method+" "+route.path)
	}
	return routes
}
