# The landing bucket, erpipe's own or the user's, and the lake.

locals {
  owns_landing = var.existing_landing_bucket == null

  landing = local.owns_landing ? {
    name        = module.landing[0].name
    arn         = module.landing[0].arn
    prefix      = ""
    kms_key_arn = null
    } : {
    name        = var.existing_landing_bucket.name
    arn         = "arn:${local.partition}:s3:::${var.existing_landing_bucket.name}"
    prefix      = var.existing_landing_bucket.prefix == "" ? "" : "${trimsuffix(var.existing_landing_bucket.prefix, "/")}/"
    kms_key_arn = var.existing_landing_bucket.kms_key_arn
  }

  landing_url = local.landing.prefix == "" ? "s3://${local.landing.name}" : "s3://${local.landing.name}/${local.landing.prefix}"
}

# When erpipe first watched an existing bucket. What was there before is its owner's to load.
resource "terraform_data" "sweep_since" {
  count = local.owns_landing ? 0 : 1

  input            = plantimestamp()
  triggers_replace = local.landing_url

  lifecycle {
    ignore_changes = [input]
  }
}

# No version here ever expires: a rebuild replays them all.
module "landing" {
  source = "./modules/bucket"
  count  = local.owns_landing ? 1 : 0

  name      = "${local.name}-landing-${local.account_id}"
  protected = var.protect_data
}

module "lake" {
  source = "./modules/bucket"

  name      = "${local.name}-lake-${local.account_id}"
  protected = var.protect_data

  # A dropped generation can be restored for a while, and then its excluded columns are gone too.
  # Each sweep overwrites its checkpoints in state/.
  keep_deleted_days = { "work/" = 1, "jobs/" = 1, "staged/" = 1, "ready/" = 30, "exports/" = 30, "state/" = 30 }
}
