variable "name" {
  description = "The name of the function, its role and its queue."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9_-]{1,64}$", var.name))
    error_message = "Expected up to 64 letters, digits, hyphens and underscores."
  }
}

variable "zip" {
  description = "The path of the zip that holds bootstrap."
  type        = string

  validation {
    condition     = endswith(var.zip, ".zip")
    error_message = "Expected the path of a zip file."
  }
}

variable "architecture" {
  description = "The processor that the zip is built for: arm64 or x86_64."
  type        = string
}

variable "memory_mb" {
  description = "The function's memory."
  type        = number
}

variable "tmp_mb" {
  description = "The size of /tmp."
  type        = number

  validation {
    condition     = var.tmp_mb >= 512 && var.tmp_mb <= 10240 && floor(var.tmp_mb) == var.tmp_mb
    error_message = "Expected a whole number from 512 to 10240."
  }
}

variable "timeout_seconds" {
  description = "How long one invocation may run."
  type        = number
}

variable "max_concurrency" {
  description = "How many invocations the queue may start at once."
  type        = number
}

variable "log_retention_days" {
  description = "How long logs are kept."
  type        = number
}

variable "environment_variables" {
  description = "The function's environment, besides ERPIPE_QUEUE."
  type        = map(string)
}

variable "data_policy" {
  description = "The IAM policy, as JSON, for all that the function touches besides its queue and its logs."
  type        = string

  validation {
    condition = alltrue([
      for action in flatten(jsondecode(var.data_policy).Statement[*].Action) : !strcontains(action, "*")
    ])
    error_message = "Name each action; a wildcard is not allowed."
  }
}

variable "senders" {
  description = "The AWS services that may send to the queue, each on behalf of the resources that its ARN matches."
  type = list(object({
    service = string
    arn     = string
  }))

  validation {
    condition     = length(var.senders) > 0
    error_message = "A function needs at least one sender."
  }
}
