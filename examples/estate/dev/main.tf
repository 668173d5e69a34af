terraform {
  required_providers {
    google = {
      source = "registry.terraform.io/hashicorp/google"
    }
  }
}

variable "project" {
  type = string
}

provider "google" {
  project = var.project
}

data "terraform_remote_state" "platform" {
  backend = "local"
  config = {
    path = "../platform/terraform.tfstate"
  }
}

module "app" {
  source      = "../modules/app"
  project     = var.project
  environment = "dev"
  events      = data.terraform_remote_state.platform.outputs.events
}
