variable "environment" {
  description = "The name of the environment, which goes into the name of every resource."
  type        = string

  validation {
    condition     = can(regex("^[a-z][a-z0-9]{0,11}$", var.environment))
    error_message = "Expected up to 12 lower-case letters and digits, starting with a letter."
  }
}

variable "region" {
  description = "The AWS region. Snowflake's own region saves transfer fees."
  type        = string

  validation {
    condition     = can(regex("^[a-z]+(-[a-z]+)+-[0-9]+$", var.region))
    error_message = "Expected a region such as eu-west-1."
  }
}

variable "account_id" {
  description = "If set, credentials of any other AWS account are refused."
  type        = string
  default     = null

  validation {
    condition     = var.account_id == null || can(regex("^[0-9]{12}$", var.account_id))
    error_message = "Expected 12 digits."
  }
}

variable "tenants" {
  description = "The tenants that get empty secrets and a schedule for pulls, spelled as their folders in the landing bucket."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for tenant in var.tenants : can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$", tenant))])
    error_message = "A tenant has up to 32 letters, digits, hyphens and underscores, and starts with a letter or digit."
  }

  validation {
    condition     = length(var.tenants) == length(toset([for tenant in var.tenants : lower(tenant)]))
    error_message = "Two tenants differ only in case, and erpipe would take them for one. List it once."
  }
}

variable "zip_dir" {
  description = "The folder that holds <function>/bootstrap.zip for each function."
  type        = string

  validation {
    condition     = length(fileset(var.zip_dir, "{ionapi,convert,translate,partition,snowpipe}/bootstrap.zip")) == 5
    error_message = "Expected <function>/bootstrap.zip for ionapi, convert, translate, partition and snowpipe. infra/deploy builds them."
  }
}

variable "config_dir" {
  description = "The folder to upload as the lake's config/. By default envs/<environment>/config."
  type        = string
  default     = null

  validation {
    condition     = var.config_dir == null || try(length(fileset(var.config_dir, "**")) > 0, false)
    error_message = "The folder is missing or empty."
  }
}

variable "architecture" {
  description = "The processor that the zips are built for."
  type        = string

  validation {
    condition     = contains(["arm64", "x86_64"], var.architecture)
    error_message = "Expected arm64 or x86_64."
  }
}

variable "protect_data" {
  description = "Refuse to destroy the buckets, and keep deleted secrets for 30 days. If false, a destroy deletes all data."
  type        = bool
  default     = true
  nullable    = false
}

variable "existing_landing_bucket" {
  description = "A versioned bucket of this account and region to use as landing, the folder in it that holds the tenants, and its KMS key if it has one. It must send events to EventBridge."
  type = object({
    name        = string
    prefix      = optional(string, "")
    kms_key_arn = optional(string)
  })
  default = null

  validation {
    condition     = var.existing_landing_bucket == null || can(regex("^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", var.existing_landing_bucket.name))
    error_message = "Expected the bucket's name, without s3://."
  }

  # Events encode other characters, and policies read some as wildcards.
  validation {
    condition     = var.existing_landing_bucket == null || can(regex("^([A-Za-z0-9_-][A-Za-z0-9_.-]*/?)*$", var.existing_landing_bucket.prefix))
    error_message = "Expected a prefix such as erp/ or data/erp/, of letters, digits, dots, hyphens and underscores."
  }

  validation {
    condition     = try(var.existing_landing_bucket.kms_key_arn, null) == null || can(regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/", var.existing_landing_bucket.kms_key_arn))
    error_message = "Expected the ARN of a KMS key, not an alias."
  }
}

variable "snowflake_iam_user_arns" {
  description = "The IAM users of the Snowflake accounts, which the setup SQL prints. While this is empty, Snowflake has no access."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for arn in var.snowflake_iam_user_arns : can(regex("^arn:[a-z-]+:iam::[0-9]{12}:user/[^*]+$", arn))])
    error_message = "Expected STORAGE_AWS_IAM_USER_ARN, such as arn:aws:iam::123456789012:user/abc1-s."
  }
}

variable "ion_writers" {
  description = "By tenant, the AWS principal that ION runs as and the external id of its connection point. Each gets a role that writes to the tenant's prefix."
  type = map(object({
    principal_arn = string
    external_id   = string
  }))
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for tenant in keys(var.ion_writers) : contains(var.tenants, tenant)])
    error_message = "Each key must be listed in tenants."
  }
}

variable "memory_mb" {
  description = "Each function's memory. Processor time grows with it: 1,769 MB is one vCPU."
  type = object({
    ionapi    = optional(number, 512)
    convert   = optional(number, 512)
    translate = optional(number, 256)
    partition = optional(number, 1024)
    snowpipe  = optional(number, 512)
  })
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for mb in values(var.memory_mb) : mb >= 128 && mb <= 10240 && floor(mb) == mb])
    error_message = "Expected whole numbers from 128 to 10240."
  }
}

variable "timeout_seconds" {
  description = "How long one invocation may run. The message of one that crashes is tried again after six times this."
  type        = number
  default     = 900
  nullable    = false

  validation {
    condition     = var.timeout_seconds >= 10 && var.timeout_seconds <= 900 && floor(var.timeout_seconds) == var.timeout_seconds
    error_message = "Expected a whole number from 10 to 900."
  }
}

variable "max_concurrency" {
  description = "How many invocations of one function may run at once."
  type        = number
  default     = 100
  nullable    = false

  validation {
    condition     = var.max_concurrency >= 2 && var.max_concurrency <= 1000 && floor(var.max_concurrency) == var.max_concurrency
    error_message = "Expected a whole number from 2 to 1000."
  }
}

variable "max_concurrent_pulls" {
  description = "How many tenants may pull from Infor at once. The default gives each of 30 tenants five minutes in every 15."
  type        = number
  default     = 10
  nullable    = false

  validation {
    condition     = var.max_concurrent_pulls >= 2 && var.max_concurrent_pulls <= 1000 && floor(var.max_concurrent_pulls) == var.max_concurrent_pulls
    error_message = "Expected a whole number from 2 to 1000."
  }
}

variable "pull_minutes" {
  description = "The time between two pulls of a tenant from Infor."
  type        = number
  default     = 15
  nullable    = false

  validation {
    condition     = var.pull_minutes >= 2 && var.pull_minutes <= 1440 && floor(var.pull_minutes) == var.pull_minutes
    error_message = "Expected a whole number from 2 to 1440."
  }
}

variable "sweep_minutes" {
  description = "The time between two sweeps."
  type        = number
  default     = 60
  nullable    = false

  validation {
    condition     = var.sweep_minutes >= 2 && var.sweep_minutes <= 1440 && floor(var.sweep_minutes) == var.sweep_minutes
    error_message = "Expected a whole number from 2 to 1440."
  }
}

variable "schedules_enabled" {
  description = "Whether the pulls and the sweep run."
  type        = bool
  default     = true
  nullable    = false
}

variable "log_retention_days" {
  description = "How long the functions' logs are kept."
  type        = number
  default     = 30
  nullable    = false

  validation {
    condition     = contains([1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653], var.log_retention_days)
    error_message = "Expected a period that CloudWatch Logs offers, such as 7, 14, 30, 90 or 365."
  }
}

variable "alarm_emails" {
  description = "Addresses that receive alarms. Each must confirm its subscription."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for address in var.alarm_emails : can(regex("^[^@ ]+@[^@ ]+$", address))])
    error_message = "Expected e-mail addresses."
  }
}

variable "table_alarms" {
  description = "Whether to add the alarms that name a tenant and a table. They use CloudWatch Metrics Insights."
  type        = bool
  default     = true
  nullable    = false
}

variable "max_message_age_minutes" {
  description = "A queued message older than this raises an alarm. The default allows one crash, or six failures in a row."
  type        = number
  default     = 120
  nullable    = false

  validation {
    condition     = var.max_message_age_minutes >= 1 && var.max_message_age_minutes <= 20160 && floor(var.max_message_age_minutes) == var.max_message_age_minutes
    error_message = "Expected a whole number from 1 to 20160."
  }
}

variable "tags" {
  description = "Tags for every resource, besides Project and Environment."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = length(var.tags) <= 8
    error_message = "An S3 object takes ten tags, and erpipe sets two."
  }
}
