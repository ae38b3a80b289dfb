package front

import (
	"embed"
	"net/http"
)

//go:embed page
var pageFiles embed.FS

// pagePaths gives each path's file. The page gets all of its data from the API.
var pagePaths = map[string]string{"/": "page/status.html", "/status.css": "page/status.css", "/status.js": "page/status.js"}

func isPage(r *http.Request) bool { return pagePaths[r.URL.Path] != "" }

func mountPage(mux *http.ServeMux) {
	for path, file := range pagePaths {
		if path == "/" {
			path = "/{$}"
		}
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, file) })
	}
}
