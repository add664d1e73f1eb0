variable "name" {
  description = "The name of the dashboard, and the start of the names of the topic and the alarms."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9_-]{1,64}$", var.name))
    error_message = "Expected up to 64 letters, digits, hyphens and underscores."
  }
}

variable "environment" {
  description = "The Environment dimension of the embedded metrics."
  type        = string
}

variable "functions" {
  description = "What to watch, by the Function dimension of the embedded metrics."
  type = map(object({
    function_name          = string
    log_group              = string
    queue_name             = string
    dead_letter_queue_name = string
  }))

  validation {
    condition     = alltrue([for name in ["ionapi", "snowpipe"] : contains(keys(var.functions), name)])
    error_message = "The alarms on pulls and sweeps need ionapi and snowpipe."
  }
}

variable "alarm_emails" {
  description = "Addresses that receive alarms."
  type        = set(string)
}

variable "max_message_age_minutes" {
  description = "A queued message older than this raises an alarm."
  type        = number
}

variable "pull_minutes" {
  description = "The time between two pulls from Infor."
  type        = number
}

variable "sweep_minutes" {
  description = "The time between two sweeps."
  type        = number
}

variable "expects_pulls" {
  description = "Whether it is a fault if no pull runs."
  type        = bool
}

variable "expects_sweeps" {
  description = "Whether it is a fault if no sweep runs."
  type        = bool
}

variable "table_alarms" {
  description = "Whether to add the alarms that name a tenant and a table."
  type        = bool
}
