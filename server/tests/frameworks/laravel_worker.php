<?php

// Ships three orders with Laravel's queue. All but the first fail while the file `broken` exists.
// With the argument `deadline`, the jobs have a retryUntil.

namespace App\Jobs;

use Illuminate\Bus\Dispatcher as Bus;
use Illuminate\Container\Container;
use Illuminate\Contracts;
use Illuminate\Database\Capsule\Manager as Database;
use Illuminate\Events\Dispatcher as Events;
use Illuminate\Queue;
use Illuminate\Support\Facades\Facade;
use RuntimeException;
use Throwable;

foreach (['Bus', 'Events', 'Queue'] as $component) {
    require_once "Illuminate/$component/autoload.php";
}

class ShipOrder implements Contracts\Queue\ShouldQueue
{
    use Queue\InteractsWithQueue;

    // Being private, the order id puts \u0000 in the payload.
    public function __construct(private string $orderId, public ?int $retryUntil)
    {
    }

    public function handle(): void
    {
        clearstatcache();
        if ($this->orderId !== 'ord-1001' && file_exists('broken')) {
            // `failed_at` is in whole seconds, and is all that tells one failure from the next.
            sleep(1);
            file_put_contents('journal', "failed $this->orderId\n", FILE_APPEND);
            $this->fail(new RuntimeException('the carrier is down'));
            return;
        }
        file_put_contents('journal', "shipped $this->orderId\n", FILE_APPEND);
    }
}

class PrintErrors implements Contracts\Debug\ExceptionHandler
{
    public function report(Throwable $error)
    {
        fwrite(STDERR, "$error\n");
    }

    public function shouldReport(Throwable $error)
    {
        return true;
    }

    public function render($request, Throwable $error)
    {
        throw $error;
    }

    public function renderForConsole($output, Throwable $error)
    {
        $this->report($error);
    }
}

function connect(Container $app): void
{
    $database = new Database($app);
    $database->addConnection(['driver' => 'pgsql', 'charset' => 'utf8', 'url' => getenv('DATABASE_URL')]);
    $app->instance('db', $database->getDatabaseManager());
    $app->instance('db.schema', $database->getConnection()->getSchemaBuilder());
}

// Runs the migrations that `artisan queue:table` and `queue:failed-table` would write.
function migrate(): void
{
    foreach (['jobs' => 'Jobs', 'failed_jobs' => 'FailedJobs'] as $table => $class) {
        $template = file_get_contents("Illuminate/Queue/Console/stubs/$table.stub", use_include_path: true);
        file_put_contents("$table.php", strtr($template, ['{{table}}' => $table, '{{tableClassName}}' => $class]));
        // From Laravel 9 on, the file returns its migration.
        $migration = require "./$table.php";
        (is_object($migration) ? $migration : new ("Create{$class}Table"))->up();
    }
}

$app = new Container();
$events = new Events($app);
Container::setInstance($app);
Facade::setFacadeApplication($app);
$app->instance(Contracts\Container\Container::class, $app);
$app->instance(Contracts\Events\Dispatcher::class, $events);
$app->instance(Contracts\Bus\Dispatcher::class, new Bus($app));
connect($app);
migrate();

$queue = new Queue\Capsule\Manager($app);
$queue->addConnection(['driver' => 'database', 'table' => 'jobs', 'queue' => 'shipping'], 'database');
foreach (['ord-1001', 'ord-1002', 'ord-1003'] as $orderId) {
    $queue->getConnection('database')->push(new ShipOrder($orderId, in_array('deadline', $argv) ? time() + 600 : null));
}

// In a whole application, `artisan queue:work` connects these two.
$failedJobs = new Queue\Failed\DatabaseUuidFailedJobProvider($app['db'], 'default', 'failed_jobs');
$events->listen(function (Queue\Events\JobFailed $failure) use ($failedJobs) {
    $job = $failure->job;
    $failedJobs->log($failure->connectionName, $job->getQueue(), $job->getRawBody(), $failure->exception);
});

$worker = new Queue\Worker($queue->getQueueManager(), $events, new PrintErrors(), fn () => false);
$worker->daemon('database', 'shipping', new Queue\WorkerOptions(sleep: 0.2));
