package front

import (
	"embed"
	"net/http"
)

//go:embed page
var pageFiles embed.FS

// pagePaths gives each path's file. The page gets all of its data from the API.
var pagePaths = func() map[string]string {
	paths := map[string]string{"/": "page/status.html"}
	entries, _ := pageFiles.ReadDir("page") // which is embedded
	for _, entry := range entries {
		paths["/"+entry.Name()] = "page/" + entry.Name()
	}
	return paths
}()

func isPage(r *http.Request) bool { return pagePaths[r.URL.Path] != "" }

func mountPage(mux *http.ServeMux) {
	for path, file := range pagePaths {
		if path == "/" {
			path = "/{$}"
		}
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, file) })
	}
}
