variable "name" {
  description = "The name of the bucket."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$", var.name))
    error_message = "Expected 3 to 63 lower-case letters, digits and hyphens."
  }
}

variable "protected" {
  description = "Refuse to destroy the bucket. If false, a destroy empties it first."
  type        = bool
}

variable "keep_deleted_days" {
  description = "By prefix, how long deleted and overwritten objects are kept. Elsewhere they are kept for good."
  type        = map(number)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for prefix in keys(var.keep_deleted_days) : endswith(prefix, "/")])
    error_message = "A prefix ends in a slash."
  }
}
