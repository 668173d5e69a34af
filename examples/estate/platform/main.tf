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

resource "google_pubsub_topic" "events" {
  name = "events"
}

output "events" {
  value = google_pubsub_topic.events.id
}
