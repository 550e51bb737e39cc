package problem

import "net/http"

// Status returns the HTTP status code of the kind.
func (k Kind) Status() int {
	switch k {
	case Unreadable:
		return http.StatusBadRequest
	case Unauthorized:
		return http.StatusUnauthorized
	case Forbidden:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case Conflict:
		return http.StatusConflict
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case Invalid, Undefined:
		return http.StatusUnprocessableEntity
	case Unavailable:
		return http.StatusServiceUnavailable
	case Full:
		return http.StatusInsufficientStorage
	case PreconditionFailed:
		return http.StatusPreconditionFailed
	case UnsupportedEncoding:
		return http.StatusUnsupportedMediaType
	default:
		return http.StatusInternalServerError
	}
}
