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

variable "environment" {
  type = string
}

variable "events" {
  type = string
}

resource "google_storage_bucket" "assets" {
  name     = "${var.project}-${var.environment}-assets"
  location = "EU"
  labels = {
    environment = var.environment
  }
}

resource "google_pubsub_subscription" "events" {
  name                 = "${var.environment}-events"
  topic                = var.events
  ack_deadline_seconds = 20
}

resource "google_pubsub_topic_iam_member" "publisher" {
  topic  = var.events
  role   = "roles/pubsub.publisher"
  member = "serviceAccount:${var.environment}-app@${var.project}.iam.gserviceaccount.com"
}
