variable "name" {
  description = "The name of the role."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9_-]{1,64}$", var.name))
    error_message = "Expected up to 64 letters, digits, hyphens and underscores."
  }
}

variable "folder" {
  description = "The one folder of the landing bucket that the role writes to."
  type        = string

  validation {
    condition     = can(regex("^([^*?/$]+/)+$", var.folder))
    error_message = "Expected a path that ends in a slash and has no wildcards."
  }
}

variable "landing_arn" {
  description = "The landing bucket."
  type        = string

  validation {
    condition     = can(regex("^arn:[a-z-]+:s3:::[a-z0-9.-]+$", var.landing_arn))
    error_message = "Expected the ARN of a bucket."
  }
}

variable "kms_key_arn" {
  description = "The landing bucket's KMS key, or null if it has none."
  type        = string
}

variable "principal_arn" {
  description = "The AWS principal that ION runs as."
  type        = string

  validation {
    condition     = can(regex("^arn:[a-z-]+:iam::[0-9]{12}:(root|(role|user)/[^*]+)$", var.principal_arn))
    error_message = "Expected the ARN of an account (ending in :root), a role or a user."
  }
}

variable "external_id" {
  description = "The external id of ION's connection point."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9+=,.@:/_-]{16,1000}$", var.external_id))
    error_message = "Expected at least 16 letters, digits or +=,.@:/_- characters."
  }
}
